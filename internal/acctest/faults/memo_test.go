package faults_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

// memo shares between runs the validations and plans that made no request. No
// fault can touch those, and they are half the cost of a run.
type memo struct{ validations, plans sync.Map }

func (m *memo) workspace(env *acctest.Env) *acctest.InProcess {
	w := env.InProcess()
	w.NewProvider = func() (tfprotov6.ProviderServer, func()) {
		server, end := env.NewProvider()
		return memoServer{server, m, env}, end
	}
	return w
}

type memoServer struct {
	tfprotov6.ProviderServer
	memo *memo
	env  *acctest.Env
}

func (s memoServer) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return recall(ctx, s.env, &s.memo.validations, req, s.ProviderServer.ValidateResourceConfig)
}

func (s memoServer) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	return recall(ctx, s.env, &s.memo.plans, req, s.ProviderServer.PlanResourceChange)
}

func recall[Request, Response any](ctx context.Context, env *acctest.Env, answers *sync.Map, req Request,
	call func(context.Context, Request) (*Response, error),
) (*Response, error) {
	encoded, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256(encoded)
	if answer, known := answers.Load(key); known {
		return answer.(*Response), nil
	}
	sent := len(env.Fly.Requests())
	answer, err := call(ctx, req)
	if err == nil && len(env.Fly.Requests()) == sent {
		answers.Store(key, answer)
	}
	return answer, err
}
