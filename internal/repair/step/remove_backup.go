package step

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/diagnose/check"
)

// RemoveBackup deletes what [BackUpPV] created, once the PV is there again.
type RemoveBackup struct{ Rescued }

// Spec implements [Step].
func (s RemoveBackup) Spec() Spec {
	return s.spec("remove-backup", ClusterWide("", "persistentvolumes", "get", "delete")).
		saying("removing the backup of "+s.PV.Arg(), "BackupRemoved")
}

// Done implements [Change].
func (s RemoveBackup) Done(pass *check.Pass) bool {
	backup := pass.Backup(s.PV.Name)
	return backup == nil || backup.Deleting()
}

// Act implements [Change].
func (s RemoveBackup) Act(ctx context.Context, e *Env, _ Attempt) (Result, error) {
	backup, err := s.backup(ctx, e)
	if err != nil {
		return Result{}, err
	}
	return wrote(Rejected(e.Client.CoreV1().PersistentVolumes().Delete(ctx, backup.Name,
		metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(backup.UID))})))
}
