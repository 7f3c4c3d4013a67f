package snapshot

import "slices"

// Managers are the tools that apply an object, as its labels and annotations show, and what it asks of them.
type Managers struct {
	// These name the Application, HelmRelease, Kustomization or release.
	ArgoApp, FluxRelease, FluxKustomization, HelmRelease string
	Fleet, ConfigSync                                    bool
	// ArgoByLabel is true if only a label ties it to ArgoApp. Labels are copied to objects that Argo CD never applied.
	ArgoByLabel bool
	// Instance is the label app.kubernetes.io/instance. Argo CD 2 tracks objects by it, and most charts set it too.
	Instance string

	// ArgoOptions are its sync options, such as Prune=false.
	ArgoOptions []string
	// FluxKeeps is true if Flux is told not to prune it, and FluxForces if it is told to replace it when it must.
	FluxKeeps, FluxForces bool
	// HelmKeeps is true if it has the resource policy keep.
	HelmKeeps bool
}

// GitOps names the tool that keeps the object as a repository says, if any.
func (m Managers) GitOps() string {
	switch {
	case m.ArgoApp != "":
		return "Argo CD (application " + m.ArgoApp + ")"
	case m.FluxRelease != "":
		return "Flux (HelmRelease " + m.FluxRelease + ")"
	case m.FluxKustomization != "":
		return "Flux (Kustomization " + m.FluxKustomization + ")"
	case m.Fleet:
		return "Fleet or Rancher"
	case m.ConfigSync:
		return "Config Sync"
	}
	return ""
}

// ArgoPrunes reports whether a sync may delete the object once Git no longer has it.
func (m Managers) ArgoPrunes() bool { return !m.argoForbids("Prune") }

// ArgoDeletes reports whether the object goes with its Application. Argo CD takes Helm's policy for Delete=false, and
// not for Prune=false.
func (m Managers) ArgoDeletes() bool { return !m.argoForbids("Delete") && !m.HelmKeeps }

// ArgoForces reports whether a sync may delete the object to create it again.
func (m Managers) ArgoForces() bool { return slices.Contains(m.ArgoOptions, "Force=true") }

func (m Managers) argoForbids(action string) bool {
	return slices.Contains(m.ArgoOptions, action+"=false") || slices.Contains(m.ArgoOptions, action+"=confirm")
}

// MayBePruned reports whether a controller may delete the PVC with nobody asking. Helm by itself waits to be asked.
func (c *PVC) MayBePruned() bool {
	switch m := c.Managers; {
	case m.ArgoApp != "":
		return m.ArgoPrunes() || m.ArgoDeletes() || m.ArgoForces()
	case m.FluxRelease != "":
		return !m.HelmKeeps
	case m.FluxKustomization != "":
		return !m.FluxKeeps || m.FluxForces
	case m.HelmRelease != "":
		return m.Fleet && !m.HelmKeeps
	case m.Instance != "": // Argo CD 2 cannot be ruled out
		return m.ArgoPrunes() || m.ConfigSync
	default:
		return m.ConfigSync
	}
}
