package postgres

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

var roles = []string{"schema_admin", "writer", "reader"}

type userJSON struct {
	Username string `json:"username"`
	Role     string `json:"role,omitempty"`
	Password string `json:"password,omitempty"`
}

// ListUsers lists a cluster's users.
func (*Service) ListUsers(call Call) (Reply, error) {
	users := []userJSON{}
	for _, name := range slices.Sorted(maps.Keys(call.Cluster.Users)) {
		users = append(users, userJSON{Username: name, Role: call.Cluster.Users[name].Role})
	}
	return data(http.StatusOK, users)
}

// CreateUser creates a user. The reply has no password.
func (*Service) CreateUser(call Call) (Reply, error) {
	request, err := decode[userJSON](call.Body)
	switch _, exists := call.Cluster.Users[request.Username]; {
	case err != nil || request.Username == "" || !slices.Contains(roles, request.Role):
		return refuse(http.StatusUnprocessableEntity, "username and a role of %s are required", strings.Join(roles, ", "))
	case !isUsableName(request.Username) || request.Username != strings.ToLower(request.Username):
		return refuse(http.StatusBadRequest, "The username is reserved or malformed")
	case exists:
		return refuse(http.StatusConflict, "User already exists")
	}
	call.Cluster.Users[request.Username] = User{Role: request.Role, Password: newPassword()}
	return data(http.StatusCreated, userJSON{Username: request.Username, Role: request.Role})
}

// onUser handles a call about one user, and stores what it changes.
func (c Call) onUser(handle func(*User) (Reply, error)) (Reply, error) {
	user, exists := c.Cluster.Users[c.Name]
	if !exists {
		return refuse(http.StatusNotFound, "User not found")
	}
	reply, err := handle(&user)
	if _, remains := c.Cluster.Users[c.Name]; remains {
		c.Cluster.Users[c.Name] = user
	}
	return reply, err
}

// SetRole changes a user's role.
func (*Service) SetRole(call Call) (Reply, error) {
	return call.onUser(func(user *User) (Reply, error) {
		request, err := decode[userJSON](call.Body)
		if err != nil || !slices.Contains(roles, request.Role) {
			return refuse(http.StatusUnprocessableEntity, "role must be one of %s", strings.Join(roles, ", "))
		}
		user.Role = request.Role
		return Reply{Status: http.StatusNoContent}, nil
	})
}

// DeleteUser deletes a user.
func (*Service) DeleteUser(call Call) (Reply, error) {
	return call.onUser(func(user *User) (Reply, error) {
		if user.OwnsObjects {
			return refuse(http.StatusBadRequest, "user %q owns objects in database %q", call.Name, "fly-db")
		}
		delete(call.Cluster.Users, call.Name)
		return Reply{Status: http.StatusNoContent}, nil
	})
}

// GetCredentials reads a user's password.
func (*Service) GetCredentials(call Call) (Reply, error) {
	return call.onUser(func(user *User) (Reply, error) {
		return data(http.StatusOK, userJSON{Username: call.Name, Password: user.Password})
	})
}

// RotatePassword gives a user a new password.
func (*Service) RotatePassword(call Call) (Reply, error) {
	return call.onUser(func(user *User) (Reply, error) {
		user.Password, user.Rotations = newPassword(), user.Rotations+1
		return data(http.StatusOK, userJSON{Username: call.Name, Password: user.Password})
	})
}
