package emulator

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// secretSet is one version of an app's secrets. It is never changed in place, so
// machines can keep the one they booted with.
type secretSet struct {
	version uint64
	byName  map[string]secret
}

type secret struct {
	value, digest        string
	createdAt, updatedAt time.Time
}

type secretJSON struct {
	Name      string  `json:"name"`
	Digest    string  `json:"digest"`
	CreatedAt string  `json:"created_at"`
	UpdatedAt string  `json:"updated_at"`
	Value     *string `json:"value,omitempty"`
	Version   uint64  `json:"version,omitempty"`
}

func (set secretSet) values() map[string]string {
	values := make(map[string]string, len(set.byName))
	for name, each := range set.byName {
		values[name] = each.value
	}
	return values
}

func (set secretSet) toJSON(name string, showValue bool) secretJSON {
	each := set.byName[name]
	return secretJSON{
		Name:      name,
		Digest:    each.digest,
		CreatedAt: formatSeconds(each.createdAt),
		UpdatedAt: formatSeconds(each.updatedAt),
		Value:     either(showValue, nil, &each.value),
	}
}

func (set secretSet) allToJSON(showValues bool) []secretJSON {
	return convert(slices.Sorted(maps.Keys(set.byName)), func(name string) secretJSON { return set.toJSON(name, showValues) })
}

// secretsAt returns the secrets seen by a reader that asks for at least the given version.
func (s *Server) secretsAt(a *app, least uint64) (secretSet, error) {
	switch {
	case least > a.secrets.version && s.quirks.FutureSecretsRefused:
		return secretSet{}, failedPrecondition("secrets version %d is not available yet", least)
	case least > a.propagatedSecrets.version:
		return a.secrets, nil
	default:
		return a.propagatedSecrets, nil
	}
}

func (s *Server) readSecrets(c *call) (secretSet, error) {
	var least int
	for _, name := range []string{"version", "min_version"} {
		version, err := c.intParam(name, 0)
		if err != nil {
			return secretSet{}, err
		}
		least = max(least, version)
	}
	return s.secretsAt(c.app, uint64(least))
}

func (s *Server) showsSecrets(c *call) bool {
	return c.boolParam("show_secrets") && s.quirks.ShowSecrets && !c.grant.ReadOnly
}

// writeSecrets makes a new version, unless it only deletes what is not there.
func (s *Server) writeSecrets(c *call, values map[string]*string) error {
	a := c.app
	next := secretSet{a.secrets.version + 1, map[string]secret{}}
	maps.Copy(next.byName, a.secrets.byName)
	changed := false
	for name, value := range values {
		if !madeOf(name, letters+digits+"_") {
			return invalid("secret name %q may have only letters, digits and underscores", name)
		}
		former, existed := next.byName[name]
		changed = changed || existed || value != nil
		if value == nil {
			delete(next.byName, name)
			continue
		}
		digest := hashOf(a.id, *value)[:16]
		if s.quirks.LongSecretDigests {
			digest = hashOf(a.id, *value, strconv.FormatUint(next.version, 10))[:32]
		}
		next.byName[name] = secret{*value, digest, either(existed, s.now, former.createdAt), s.now}
	}
	if !changed {
		return nil
	}
	a.secrets = next
	s.recordSleepers(a)
	propagate := func() {
		if next.version > a.propagatedSecrets.version {
			a.propagatedSecrets = next
		}
	}
	if s.quirks.SlowSecrets && !c.direct {
		s.after(s.lag(2), propagate)
	} else {
		propagate()
	}
	return nil
}

func (s *Server) secretWriteStatus() int {
	return either(s.quirks.CreatesAnswer201, http.StatusOK, http.StatusCreated)
}

func (s *Server) listSecrets(c *call) (reply, error) {
	set, err := s.readSecrets(c)
	if err != nil {
		return reply{}, err
	}
	return jsonReply(http.StatusOK, map[string][]secretJSON{"secrets": set.allToJSON(s.showsSecrets(c))}), nil
}

func (s *Server) getSecret(c *call) (reply, error) {
	set, err := s.readSecrets(c)
	if err != nil {
		return reply{}, err
	}
	if _, ok := set.byName[c.params.name]; !ok {
		return reply{}, notFound("secret")
	}
	return jsonReply(http.StatusOK, set.toJSON(c.params.name, s.showsSecrets(c))), nil
}

func (s *Server) updateSecrets(c *call) (reply, error) {
	body, err := decodeBody[struct {
		Values map[string]*string `json:"values"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	if err := s.writeSecrets(c, body.Values); err != nil {
		return reply{}, err
	}
	return jsonReply(s.secretWriteStatus(), struct {
		Secrets []secretJSON `json:"secrets"`
		Version uint64       `json:"version"`
	}{c.app.secrets.allToJSON(false), c.app.secrets.version}), nil
}

func (s *Server) setSecret(c *call) (reply, error) {
	body, err := decodeBody[struct {
		Value string `json:"value"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	name := c.params.name
	if err := s.writeSecrets(c, map[string]*string{name: &body.Value}); err != nil {
		return reply{}, err
	}
	written := c.app.secrets.toJSON(name, false)
	written.Version = c.app.secrets.version
	return jsonReply(s.secretWriteStatus(), written), nil
}

func (s *Server) deleteSecret(c *call) (reply, error) {
	name := c.params.name
	if _, ok := c.app.secrets.byName[name]; !ok {
		return reply{}, notFound("secret")
	}
	if err := s.writeSecrets(c, map[string]*string{name: nil}); err != nil {
		return reply{}, err
	}
	return jsonReply(http.StatusOK, map[string]uint64{"version": c.app.secrets.version}), nil
}
