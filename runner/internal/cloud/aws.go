package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go"

	"github.com/retake/retake/suite/wire"
)

// dummyAccessKey is the agent's access key, and its secret too.
const dummyAccessKey = wire.DummyKey + "-aws"

// loadAWS follows the SDK's usual chain. The instance's metadata service is asked
// only on request, since looking for it delays every machine that has none.
func (c *Credentials) loadAWS() (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(cmp.Or(c.env["AWS_REGION"], c.env["AWS_DEFAULT_REGION"])),
	}
	if !strings.EqualFold(c.env["AWS_EC2_METADATA_DISABLED"], "false") {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	if id := c.env["AWS_ACCESS_KEY_ID"]; id != "" {
		keys := credentials.NewStaticCredentialsProvider(id, c.env["AWS_SECRET_ACCESS_KEY"], c.env["AWS_SESSION_TOKEN"])
		options = append(options, config.WithCredentialsProvider(keys))
	}
	return config.LoadDefaultConfig(context.Background(), options...)
}

// Region returns the AWS region of a request: the one that the agent signed it
// for, or the one in the host that it named, or else Retake's own.
func (c *Credentials) Region(header http.Header, host string) string {
	_, signed, _ := scope(header)
	named := ""
	if wire.ProviderAt(host) != nil {
		named = strings.Split(host, ".")[1]
	}
	if region := cmp.Or(label(signed), label(named)); region != "" {
		return region
	}
	own, _ := c.aws() // a faulty configuration is reported when a request is signed
	return cmp.Or(own.Region, "us-east-1")
}

// BedrockURL returns the base URL of Bedrock in a region.
func BedrockURL(region string) string { return "https://bedrock-runtime." + region + ".amazonaws.com" }

// scope reads from a request's signature who signed it, and for what.
func scope(header http.Header) (accessKey, region, service string) {
	_, credential, _ := strings.Cut(header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential=")
	parts := strings.Split(credential, "/") // the key, the date, the region, the service and the rest
	if len(parts) < 5 {
		return "", "", ""
	}
	return parts[0], parts[2], parts[3]
}

// Sign signs a request, whose body is given, with Signature Version 4.
func (c *Credentials) Sign(r *http.Request, body []byte, service, region string) error {
	own, err := c.aws()
	if err != nil {
		return err
	}
	keys, err := own.Credentials.Retrieve(r.Context())
	if err != nil {
		// The metadata service is the chain's last link, so its error means that every other was empty.
		if last, ok := errors.AsType[*smithy.OperationError](err); ok && last.ServiceID == imds.ServiceID {
			return ErrMissing
		}
		return err
	}
	c.learn(keys.SecretAccessKey)
	c.learn(keys.SessionToken)
	for _, name := range []string{"Authorization", "X-Amz-Date", "X-Amz-Security-Token"} {
		r.Header.Del(name)
	}
	payload := fmt.Sprintf("%x", sha256.Sum256(body))
	if stated := r.Header.Get("X-Amz-Content-Sha256"); service == "s3" && stated != "" {
		payload = stated // it may be UNSIGNED-PAYLOAD
	} else if stated != "" {
		r.Header.Set("X-Amz-Content-Sha256", payload)
	}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = service == "s3" })
	return signer.SignHTTP(r.Context(), keys, r, payload, service, region, time.Now())
}

// ReplaceDummy puts Retake's own credentials in the place of an agent's dummies,
// so that its tools reach the cloud's other services while they are recorded.
func (c *Credentials) ReplaceDummy(r *http.Request, body []byte) error {
	if accessKey, region, service := scope(r.Header); accessKey == dummyAccessKey {
		return c.Sign(r, body, service, region)
	}
	toGoogle := r.URL.Scheme == "https" && strings.HasSuffix(r.URL.Hostname(), ".googleapis.com")
	if toGoogle && r.Header.Get("Authorization") == "Bearer "+dummyToken {
		return c.AuthorizeGoogle(r)
	}
	return nil
}

// DummyAWS replaces the AWS credentials in an agent's environment. host is the
// one that its recording named, or "".
func (c *Credentials) DummyAWS(env map[string]string, host string) {
	region := cmp.Or(env["AWS_REGION"], env["AWS_DEFAULT_REGION"])
	if region == "" {
		region = c.Region(nil, host)
	}
	setDefault(env, region, "AWS_REGION", "AWS_DEFAULT_REGION")
	maps.DeleteFunc(env, func(name, _ string) bool {
		return slices.Contains(otherAWSCredentials, name) || strings.HasPrefix(name, "AWS_CONTAINER_")
	})
	env["AWS_ACCESS_KEY_ID"] = dummyAccessKey
	env["AWS_SECRET_ACCESS_KEY"] = dummyAccessKey
	env["AWS_EC2_METADATA_DISABLED"] = "true"
}

var otherAWSCredentials = []string{
	"AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN", "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ROLE_ARN",
	"AWS_WEB_IDENTITY_TOKEN_FILE",
}
