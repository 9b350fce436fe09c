package postgres

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

func (s *Service) backUp(cluster *Cluster, kind string) {
	now := s.Now().UTC().Format(time.RFC3339)
	cluster.Backups = append(cluster.Backups, Backup{newID(), kind, "completed", 1 << 20, now, now})
}

// ListBackups lists a cluster's backups, oldest first.
func (*Service) ListBackups(call Call) (Reply, error) {
	return data(http.StatusOK, append([]Backup{}, call.Cluster.Backups...))
}

// CreateBackup takes a backup, whose ID the reply does not give.
func (s *Service) CreateBackup(call Call) (Reply, error) {
	request, err := decode[struct{ Type string }](call.Body)
	if err != nil || !slices.Contains([]string{"full", "incr", "diff"}, request.Type) {
		return refuse(http.StatusUnprocessableEntity, "type is invalid")
	}
	s.After(1, func() { s.backUp(call.Cluster, request.Type) })
	return Reply{Status: http.StatusAccepted}, nil
}

func (s *Service) copyOf(source *Cluster, name, origin string) (Reply, error) {
	copied := source.clone()
	copied.ID, copied.Name, copied.Origin, copied.CreatedAt, copied.Apps, copied.Backups = "", name, origin, s.Now(), nil, nil
	return s.launch(copied)
}

// Fork creates a copy of a cluster.
func (s *Service) Fork(call Call) (Reply, error) {
	request, err := decode[named](call.Body)
	if err = cmp.Or(err, call.Cluster.requireLive()); err != nil {
		return Reply{}, err
	} else if call.Cluster.Status != "ready" {
		return refuse(http.StatusConflict, "The source cluster is not ready")
	}
	return s.copyOf(call.Cluster, cmp.Or(request.Name, call.Cluster.Name+"-fork"), call.Cluster.ID)
}

// Restore creates a cluster from a backup or a time. It has what the source has now, since the emulator keeps no past.
func (s *Service) Restore(call Call) (Reply, error) {
	request, err := decode[struct {
		Name     string
		BackupID string    `json:"backup_id"`
		Time     time.Time `json:"pitr_time"`
	}](call.Body)
	source := call.Cluster
	switch {
	case err != nil:
		return Reply{}, err
	case (request.BackupID == "") == request.Time.IsZero():
		return refuse(http.StatusUnprocessableEntity, "Give exactly one of backup_id and pitr_time")
	case request.BackupID == "" && (request.Time.Unix() < source.CreatedAt.Unix() || request.Time.After(s.Now())):
		return refuse(http.StatusUnprocessableEntity, "pitr_time is outside the recovery window")
	case request.BackupID != "" && !slices.ContainsFunc(source.Backups, func(backup Backup) bool { return backup.ID == request.BackupID }):
		return refuse(http.StatusNotFound, "Backup %s not found for cluster %s", request.BackupID, source.ID)
	}
	return s.copyOf(source, cmp.Or(request.Name, source.Name+"-restored"), cmp.Or(request.BackupID, request.Time.UTC().Format(time.RFC3339)))
}
