package operator

import (
	"testing"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

func TestAnIncidentOfANodeCitesOnlyThePVCsOfItsNamespace(t *testing.T) {
	f := finding.Finding{OnHost: true, Related: []snapshot.Ref{
		{Kind: snapshot.KindPV, Name: "pvc-1"},
		{Kind: snapshot.KindPod, Namespace: "shop", Name: "db"},
		{Kind: snapshot.KindPVC, Namespace: "shop", Name: "data"},
		{Kind: snapshot.KindPVC, Namespace: "bank", Name: "ledger"},
	}}
	if got := citePVCs(f, "shop"); len(got) != 1 || got[0].Source != "persistentvolumeclaim/data" {
		t.Errorf("got %+v", got)
	}
}
