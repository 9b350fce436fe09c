package faults_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

// responseCache shares between runs the schemas, and the validations and plans that made no API request.
// No fault can affect those, and they are half the cost of a run.
type responseCache struct{ schemas, validations, plans sync.Map }

func (m *responseCache) workspace(env *acctest.Env) *acctest.InProcess {
	w := env.InProcess()
	w.NewProvider = func() (tfprotov6.ProviderServer, func()) {
		server, end := env.NewProvider()
		return cachingServer{server, m, env}, end
	}
	return w
}

type cachingServer struct {
	tfprotov6.ProviderServer
	responseCache *responseCache
	env           *acctest.Env
}

func (s cachingServer) GetProviderSchema(ctx context.Context, req *tfprotov6.GetProviderSchemaRequest) (*tfprotov6.GetProviderSchemaResponse, error) {
	return cachedCall(ctx, s.env, &s.responseCache.schemas, req, s.ProviderServer.GetProviderSchema)
}

func (s cachingServer) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return cachedCall(ctx, s.env, &s.responseCache.validations, req, s.ProviderServer.ValidateResourceConfig)
}

func (s cachingServer) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	return cachedCall(ctx, s.env, &s.responseCache.plans, req, s.ProviderServer.PlanResourceChange)
}

func cachedCall[Request, Response any](ctx context.Context, env *acctest.Env, answers *sync.Map, req Request,
	call func(context.Context, Request) (*Response, error),
) (*Response, error) {
	encoded, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256(encoded)
	cached, _ := answers.Load(key)
	if answer, known := cached.(*Response); known {
		return answer, nil
	}
	sent := len(env.Fly.Requests())
	answer, err := call(ctx, req)
	if err == nil && len(env.Fly.Requests()) == sent {
		answers.Store(key, answer)
	}
	return answer, err
}
