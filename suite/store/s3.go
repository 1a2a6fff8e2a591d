package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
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
)

// An s3Bucket is a backend on S3 or a compatible service.
type s3Bucket struct {
	client *s3.Client
	name   string
}

// openS3 takes credentials, and what the address leaves out, from the AWS SDK's usual sources.
func openS3(ctx context.Context, address *url.URL) (*s3Bucket, error) {
	query := address.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if err := checkParameter(name, query.Get(name)); err != nil {
			return nil, err
		}
	}
	httpClient := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.ResponseHeaderTimeout = 30 * time.Second
	})
	options := []func(*config.LoadOptions) error{
		config.WithRegion(query.Get("region")),
		config.WithDefaultRegion("us-east-1"),
		config.WithSharedConfigProfile(query.Get("profile")),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(httpClient),
	}
	anonymous := query.Get("anonymous") == "true"
	if anonymous {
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
		o.UsePathStyle = o.BaseEndpoint != nil
		if query.Has("use_path_style") {
			o.UsePathStyle = query.Get("use_path_style") == "true"
		}
		if !anonymous {
			o.Credentials = markedCredentials{o.Credentials}
		}
	})
	return &s3Bucket{client: client, name: address.Host}, nil
}

func checkParameter(name, value string) error {
	switch name {
	case "region", "profile":
	case "endpoint":
		u, err := url.Parse(value)
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
			return fmt.Errorf("endpoint must be a URL that starts with https:// or http://, not %q", value)
		}
	case "anonymous", "use_path_style":
		if value != "true" && value != "false" {
			return fmt.Errorf("%s must be true or false, not %q", name, value)
		}
	default:
		return fmt.Errorf("unknown parameter %q; use endpoint, region, profile, anonymous or use_path_style", name)
	}
	return nil
}

// s3Prefix turns the path of a store's address into the start of its keys.
func s3Prefix(path string) string {
	path = strings.Trim(path, "/")
	if path == "" {
		return ""
	}
	// Services refuse or resolve "../" in a key. Existing stores hold it in this spelling.
	return strings.ReplaceAll(path+"/", "../", "..__0x2f__")
}

func (b *s3Bucket) list(ctx context.Context, prefix string) ([]*object, error) {
	var found []*object
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explain(err)
		}
		for _, item := range page.Contents {
			found = append(found, &object{
				key:      aws.ToString(item.Key),
				size:     aws.ToInt64(item.Size),
				modified: aws.ToTime(item.LastModified),
			})
		}
	}
	return found, nil
}

// errDeniedOrAbsent is S3's answer to a read that is not allowed. Credentials
// that may not list the bucket also get it for a key that does not exist.
var errDeniedOrAbsent = errors.New("access is denied (AccessDenied); check the AWS credentials and what they may do")

func (b *s3Bucket) get(ctx context.Context, key string) (io.ReadCloser, error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	switch {
	case err == nil:
		return out.Body, nil
	case hasCode(err, "NoSuchKey", "NotFound"):
		return nil, errAbsent
	case hasCode(err, "AccessDenied", "Forbidden"):
		return nil, errDeniedOrAbsent
	}
	return nil, explain(err)
}

func (b *s3Bucket) put(ctx context.Context, key string, data []byte) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket:      &b.name,
		Key:         &key,
		Body:        bytes.NewReader(data),
		ContentType: new("application/octet-stream"),
	})
	return explain(err)
}

func (b *s3Bucket) remove(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	if hasCode(err, "NoSuchKey", "NotFound") { // S3 itself reports success, but not every compatible service does
		return nil
	}
	return explain(err)
}

var errNoCredentials = errors.New("no AWS credentials were found; " +
	`set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or add "?anonymous=true" for a public bucket`)

// markedCredentials marks a failure to get credentials, for which the SDK has no error type.
type markedCredentials struct{ source aws.CredentialsProvider }

func (c markedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := c.source.Retrieve(ctx)
	if err != nil {
		return credentials, fmt.Errorf("%w: %w", errNoCredentials, err)
	}
	return credentials, nil
}

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode())
}

// explain cuts the layers of the SDK's error down to its cause, and adds the next step.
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
	if errors.Is(err, errNoCredentials) {
		return errNoCredentials
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%w; check the endpoint and the network", network)
	}
	return err
}
