package snapshot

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
