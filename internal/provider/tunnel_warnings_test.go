package provider

import (
	"context"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// streamingServer raises a warning only once its stream is read, as the tunnel does.
type streamingServer struct {
	protocolServer
	warnings *pendingWarnings
	results  []tfprotov6.ListResourceResult
}

func (s streamingServer) InvokeAction(context.Context, *tfprotov6.InvokeActionRequest) (*tfprotov6.InvokeActionServerStream, error) {
	return &tfprotov6.InvokeActionServerStream{Events: func(yield func(tfprotov6.InvokeActionEvent) bool) {
		s.warnings.add("late", "")
		_ = yield(tfprotov6.InvokeActionEvent{Type: tfprotov6.ProgressInvokeActionEventType{Message: "working"}}) &&
			yield(tfprotov6.InvokeActionEvent{Type: tfprotov6.CompletedInvokeActionEventType{}})
	}}, nil
}

func (s streamingServer) ListResource(context.Context, *tfprotov6.ListResourceRequest) (*tfprotov6.ListResourceServerStream, error) {
	return &tfprotov6.ListResourceServerStream{Results: func(yield func(tfprotov6.ListResourceResult) bool) {
		s.warnings.add("late", "")
		slices.Values(s.results)(yield)
	}}, nil
}

func TestWarningEndsAnAction(t *testing.T) {
	t.Parallel()
	warnings := &pendingWarnings{}
	stream, err := warningServer{streamingServer{warnings: warnings}, warnings}.InvokeAction(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	events := slices.Collect(stream.Events)
	if completed, _ := events[len(events)-1].Type.(tfprotov6.CompletedInvokeActionEventType); len(events) != 2 || len(completed.Diagnostics) != 1 {
		t.Errorf("got %+v", events)
	}
}

func TestWarningJoinsAListOnce(t *testing.T) {
	t.Parallel()
	for found, want := range map[int][]int{0: {1}, 2: {1, 0}} {
		warnings := &pendingWarnings{}
		inner := streamingServer{warnings: warnings, results: make([]tfprotov6.ListResourceResult, found)}
		stream, err := warningServer{inner, warnings}.ListResource(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		var got []int
		for result := range stream.Results {
			got = append(got, len(result.Diagnostics))
		}
		if !slices.Equal(got, want) {
			t.Errorf("a list of %d has the warning counts %v, want %v", found, got, want)
		}
	}
}
