title: local-path
names:
  # Its PVs are Kubernetes' own hostPath or local volumes, so it has no node plugin.
  own: [rancher.io/local-path, cluster.local/local-path-provisioner]
  inTree: [hostPath, local, kubernetes.io/no-provisioner]
kind: node-local
skipsAttach: true
logs:
  controller: [{selector: app=local-path-provisioner, container: local-path-provisioner}]
basis:
  read:
    - repository: rancher/local-path-provisioner
      commit: 9fa2a62e
      files: [provisioner.go, main.go, deploy/local-path-storage.yaml]
  unverified:
    - The labels of its Helm chart's pod. That given is from its plain manifest.
