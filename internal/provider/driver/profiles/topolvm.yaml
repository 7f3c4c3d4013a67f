title: TopoLVM
names:
  own: [topolvm.io, topolvm.cybozu.com]
kind: node-local
skipsAttach: true
nodeLabels: [topology.topolvm.io/node, topology.topolvm.cybozu.com/node]
logs:
  node:
    - {selector: 'app.kubernetes.io/name=topolvm,app.kubernetes.io/component=node', container: topolvm-node}
  controller:
    - {selector: 'app.kubernetes.io/name=topolvm,app.kubernetes.io/component=controller', container: topolvm-controller}
basis:
  read:
    - repository: topolvm/topolvm
      commit: 83e3dcee
      files: [constants.go, charts/topolvm/templates]
