title: OpenEBS Local PV Hostpath
names:
  # Its PVs are Kubernetes' own local volumes, so it has no node plugin.
  own: [openebs.io/local]
kind: node-local
skipsAttach: true
logs:
  controller: [{selector: name=openebs-localpv-provisioner, container: openebs-provisioner-hostpath}]
basis:
  read:
    - repository: openebs/dynamic-localpv-provisioner
      commit: 2f165df
      files: [cmd/provisioner-localpv/app/start.go, deploy/kubectl/hostpath-operator.yaml]
  unverified:
    - The name of the container in its Helm chart. That given is from its plain manifest.
