package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

// openS3 takes credentials, and what the URL leaves out, from the AWS SDK's usual sources.
func openS3(ctx context.Context, u *url.URL) (*blob.Bucket, error) {
	query := u.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch value := query.Get(name); name {
		case "region", "profile":
		case "endpoint":
			if at, err := url.Parse(value); err != nil || at.Scheme != "http" && at.Scheme != "https" || at.Host == "" {
				return nil, fmt.Errorf("endpoint must be a URL that starts with https:// or http://, not %q", value)
			}
		case "anonymous", "use_path_style":
			if value != "true" && value != "false" {
				return nil, fmt.Errorf("%s must be true or false, not %q", name, value)
			}
		default:
			return nil, fmt.Errorf("unknown parameter %q; use endpoint, region, profile, anonymous or use_path_style", name)
		}
	}
	options := []func(*config.LoadOptions) error{
		config.WithRegion(query.Get("region")), config.WithDefaultRegion("us-east-1"),
		config.WithSharedConfigProfile(query.Get("profile")), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = 30 * time.Second })),
	}
	if query.Get("anonymous") == "true" {
		options = append(options, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	}
	// Many compatible stores refuse the SDK's own checksums, and every object is verified by its digest.
	settings.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	settings.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		if query.Has("endpoint") {
			o.BaseEndpoint = new(query.Get("endpoint"))
		}
		o.UsePathStyle = query.Get("use_path_style") == "true" || o.BaseEndpoint != nil && !query.Has("use_path_style")
	})
	return s3blob.OpenBucket(ctx, client, u.Host, &s3blob.Options{RequestChecksumCalculation: settings.RequestChecksumCalculation})
}

func noBucket(err error) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	return ok && refusal.ErrorCode() == "NoSuchBucket"
}

// explain cuts the layers of an SDK's error down to its cause, and adds the next step.
func explain(err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		next := ""
		switch refusal.ErrorCode() {
		case "NoSuchBucket":
			return errors.New(`the bucket does not exist; create it, or correct "store"`)
		case "AccessDenied", "Forbidden", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken":
			next = "; check the AWS credentials and what they may do"
		case "PermanentRedirect", "AuthorizationHeaderMalformed":
			next = `; name the bucket's region, as in "?region=eu-west-1"`
		}
		return fmt.Errorf("%s (%s)%s", strings.TrimSuffix(refusal.ErrorMessage(), "."), refusal.ErrorCode(), next)
	}
	if strings.Contains(err.Error(), "get credentials") { // the SDK has no type for it
		return errors.New(`no AWS credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or add "?anonymous=true" for a public bucket`)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%w; check the endpoint and the network", network)
	}
	if inner := errors.Unwrap(err); inner != nil {
		return inner // without the "blob (key ...) (code=...)" of the portable layer
	}
	return err
}
