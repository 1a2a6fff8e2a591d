package clients

import (
	"regexp"
	"slices"
	"strings"

	"github.com/retake/retake/action/internal/mockmodel"
)

// useCloud tells the example agents to reach their model on that cloud. It may be "".
func (p *project) useCloud(name string) {
	p.cloud = name
	p.env = append(p.env, "SHOP_CLOUD="+name, "AWS_EC2_METADATA_DISABLED=true", "NO_GCE_CHECK=true")
	if name == "vertex" {
		p.env = append(p.env, "GOOGLE_GENAI_USE_VERTEXAI=true")
	}
}

// startCloud puts the project's cloud, if it has one, in front of a model, and gives Retake its credentials.
func (p *project) startCloud(model *mockmodel.Server) {
	if p.cloud == "" {
		return
	}
	cloud := mockmodel.StartCloud(model)
	p.Cleanup(cloud.Close)
	env := cloud.BedrockEnv()
	if p.cloud == "vertex" {
		var err error
		env, err = cloud.VertexEnv(p.TempDir())
		p.must(err)
	}
	p.env = append(p.env, env...)
}

var cloudSetting = regexp.MustCompile(`^(AWS_(ACCESS|SECRET|REGION|ENDPOINT)|GOOGLE_(APPLICATION|CLOUD|VERTEX)|CLOUD_ML)`)

// leaveCloud takes Retake's credentials away, as a fork's pull request lacks them, and checks that none was recorded.
func (p *project) leaveCloud() {
	p.env = slices.DeleteFunc(p.env, cloudSetting.MatchString)
	p.env = append(p.env, "CLOUDSDK_CONFIG="+p.TempDir())
	for _, secret := range []string{mockmodel.AWSSecret, mockmodel.GoogleToken} {
		if strings.Contains(p.read("traces/kettle.jsonl"), secret) {
			p.Errorf("the trace holds %s", secret)
		}
	}
}
