package postgres_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/postgres"
)

// oneUser is a cluster with the database "db" and one user.
type oneUser struct {
	postgres.API
	password string
}

func (*oneUser) ListDatabases(context.Context, string) ([]fly.Database, error) {
	return []fly.Database{{Name: "db"}}, nil
}

func (u *oneUser) GetPostgresPassword(context.Context, string, string) (string, error) {
	return u.password, nil
}

func (u *oneUser) RotatePostgresPassword(context.Context, string, string) error {
	u.password = "new"
	return nil
}

func isNew(connection postgres.Connection) bool { return connection.Password == "new" }

func TestARotationThatNeverComesIsNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := postgres.New(&oneUser{password: "old"}, fake.Policy()).TakeConnection(t.Context(), shop, "web", "db", isNew)
		if err == nil || errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "still has the former one") {
			t.Errorf("got the error %v", err)
		}
	})
}

func TestAPasswordCanEndUntilItIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		manager, taken := postgres.New(&oneUser{password: "old"}, fake.Policy()), make(chan error)
		go func() {
			_, err := manager.TakeConnection(t.Context(), shop, "web", "db", isNew)
			taken <- err
		}()
		synctest.Wait() // It has seen the old password, and waits.
		if err := errors.Join(manager.RotatePassword(t.Context(), ref, "web"), <-taken); err != nil {
			t.Fatal(err)
		}
		for _, err := range []error{manager.RotatePassword(t.Context(), ref, "web"), manager.DeleteUser(t.Context(), ref, "web")} {
			if err == nil || !strings.Contains(err.Error(), "so it was kept") {
				t.Errorf("got the error %v", err)
			}
		}
	})
}
