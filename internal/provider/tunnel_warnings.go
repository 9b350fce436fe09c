package provider

import (
	"context"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// pendingWarnings holds the tunnel's warnings until a response can carry them. The tunnel opens during
// the first API call that needs it, where the diagnostics of the Terraform request are not available.
type pendingWarnings struct {
	mu      sync.Mutex
	pending []*tfprotov6.Diagnostic
}

func (w *pendingWarnings) add(summary, detail string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, &tfprotov6.Diagnostic{Severity: tfprotov6.DiagnosticSeverityWarning, Summary: summary, Detail: detail})
}

func (w *pendingWarnings) moveTo(diagnostics *[]*tfprotov6.Diagnostic) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*diagnostics, w.pending = append(*diagnostics, w.pending...), nil
}

// protocolServer includes the optional parts of the protocol, which a wrapper would otherwise hide.
type protocolServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

// warningServer adds the pending warnings to the replies of the calls that can reach Fly.
type warningServer struct {
	protocolServer
	warnings *pendingWarnings
}

func (s warningServer) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	resp, err := s.protocolServer.ReadResource(ctx, req)
	if err == nil {
		s.warnings.moveTo(&resp.Diagnostics)
	}
	return resp, err
}

func (s warningServer) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	resp, err := s.protocolServer.PlanResourceChange(ctx, req)
	if err == nil {
		s.warnings.moveTo(&resp.Diagnostics)
	}
	return resp, err
}

func (s warningServer) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	resp, err := s.protocolServer.ApplyResourceChange(ctx, req)
	if err == nil {
		s.warnings.moveTo(&resp.Diagnostics)
	}
	return resp, err
}

func (s warningServer) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	resp, err := s.protocolServer.ReadDataSource(ctx, req)
	if err == nil {
		s.warnings.moveTo(&resp.Diagnostics)
	}
	return resp, err
}

func (s warningServer) OpenEphemeralResource(ctx context.Context, req *tfprotov6.OpenEphemeralResourceRequest) (*tfprotov6.OpenEphemeralResourceResponse, error) {
	resp, err := s.protocolServer.OpenEphemeralResource(ctx, req)
	if err == nil {
		s.warnings.moveTo(&resp.Diagnostics)
	}
	return resp, err
}

func (s warningServer) InvokeAction(ctx context.Context, req *tfprotov6.InvokeActionRequest) (*tfprotov6.InvokeActionServerStream, error) {
	stream, err := s.protocolServer.InvokeAction(ctx, req)
	if err != nil {
		return stream, err
	}
	return &tfprotov6.InvokeActionServerStream{Events: func(yield func(tfprotov6.InvokeActionEvent) bool) {
		for event := range stream.Events {
			if completed, isLast := event.Type.(tfprotov6.CompletedInvokeActionEventType); isLast {
				s.warnings.moveTo(&completed.Diagnostics)
				event.Type = completed
			}
			if !yield(event) {
				return
			}
		}
	}}, nil
}

func (s warningServer) ListResource(ctx context.Context, req *tfprotov6.ListResourceRequest) (*tfprotov6.ListResourceServerStream, error) {
	stream, err := s.protocolServer.ListResource(ctx, req)
	if err != nil {
		return stream, err
	}
	return &tfprotov6.ListResourceServerStream{Results: func(yield func(tfprotov6.ListResourceResult) bool) {
		for result := range stream.Results {
			s.warnings.moveTo(&result.Diagnostics)
			if !yield(result) {
				return
			}
		}
		// Send the warnings even if the list had no results.
		var last tfprotov6.ListResourceResult
		if s.warnings.moveTo(&last.Diagnostics); len(last.Diagnostics) > 0 {
			yield(last)
		}
	}}, nil
}
