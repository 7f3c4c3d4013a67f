package snapshot

import "cmp"

// Input counts what was read and left no fact of its own.
type Input struct {
	Files int
	// PassedOver are those of the files in which lint found no Kubernetes object.
	PassedOver int
	// Lines are those of logs and other text, and not those of objects.
	Lines int
	// LinesIn has them for each input.
	LinesIn map[string]int
	// Events are Event objects and the rows of event tables.
	Events int
	// Selected are the pods, PVCs and PVs whose labels the reader was asked to look for.
	Selected []Ref
}

// AddLines counts lines or records of an input.
func (i *Input) AddLines(input string, lines int) {
	if i.LinesIn == nil {
		i.LinesIn = map[string]int{}
	}
	i.Lines += lines
	i.LinesIn[input] += lines
}

// Checked counts what was examined.
type Checked struct {
	Pods        int `json:"pods"`
	PVCs        int `json:"pvcs"`
	PVs         int `json:"pvs"`
	Attachments int `json:"volumeAttachments"`
	Classes     int `json:"storageClasses"`
	Workloads   int `json:"workloads"`
	Nodes       int `json:"nodes"`
	// InspectedNodes are those whose own state was seen, and Mounts are their volumes' mounts.
	InspectedNodes int `json:"inspectedNodes"`
	Mounts         int `json:"mounts"`
	Events         int `json:"events"`
	LogLines       int `json:"logLines"`
	Files          int `json:"files"`
	// PassedOver are those of the files in which lint found no Kubernetes object.
	PassedOver int `json:"passedOver,omitempty"`
}

// Checked counts each object once, whether it was read whole or is only shown in text.
func (s *Snapshot) Checked() Checked {
	var pods, pvcs, pvs []Ref
	for _, row := range s.PodRows {
		pods = append(pods, row.Pod)
	}
	for _, m := range s.Mentions {
		// A pod's description shows nothing of its PVC but the name.
		if m.Pod == "" && m.Volume == "" {
			pvcs, pvs = append(pvcs, Ref{Namespace: m.Namespace, Name: m.PVC}), append(pvs, Ref{Name: m.PV})
		}
	}
	for _, v := range s.LonghornVolumes.All() {
		pvs = append(pvs, Ref{Kind: KindPV, Name: cmp.Or(v.PV, v.Name)})
	}
	c := Checked{
		Pods:        s.Pods.lenWith(pods),
		PVCs:        s.PVCs.lenWith(pvcs) + len(s.Manifests.PVCs),
		PVs:         s.PVs.lenWith(pvs),
		Attachments: s.Attachments.Len(),
		Classes:     s.Classes.Len() + len(s.Manifests.Classes),
		Workloads:   s.Deployments.Len() + len(s.Manifests.Workloads),
		Events:      s.Input.Events,
		LogLines:    s.Input.Lines,
		Files:       s.Input.Files,
		PassedOver:  s.Input.PassedOver,
	}
	for _, host := range s.Hosts {
		if len(host.Kubelets)+len(host.Mounts) > 0 {
			c.InspectedNodes++
			c.Mounts += len(host.Mounts)
		}
	}
	c.Nodes = max(s.Nodes.Len(), c.InspectedNodes)
	return c
}

// lenWith also counts the objects that text shows. One without a namespace is any other of its name.
func (t *Table[T]) lenWith(shown []Ref) int {
	if len(shown) == 0 {
		return t.Len()
	}
	exact, names := map[[2]string]bool{}, map[string]bool{}
	for key := range t.byName {
		exact[key], names[key[1]] = true, true
	}
	for _, ref := range shown {
		if ref.Name != "" && ref.Namespace != "" {
			exact[[2]string{ref.Namespace, ref.Name}], names[ref.Name] = true, true
		}
	}
	for _, ref := range shown {
		if ref.Name != "" && !names[ref.Name] {
			exact[[2]string{"", ref.Name}] = true
		}
	}
	return len(exact)
}
