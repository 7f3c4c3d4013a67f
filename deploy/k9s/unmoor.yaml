# unmoor in k9s. Copy this file to ~/.config/k9s/plugins/. No key changes the cluster.
#
# k9s fills in its variables, which reach unmoor as arguments and are never read by the shell.
# The kubeconfig goes by the environment, since it may be a list of files.
plugins:
  unmoor-doctor:
    shortCut: Shift-W
    description: Why is it stuck
    scopes: &namespaced
      [pods, deployments, replicasets, statefulsets, daemonsets, jobs, cronjobs, persistentvolumeclaims]
    command: env
    args: [KUBECONFIG=$KUBECONFIG, sh, -c, &paged 'unmoor "$@" --color=always 2>&1 | less -R -+F', sh,
      doctor, --context=$CONTEXT, --namespace=$NAMESPACE, $RESOURCE_NAME/$NAME]
  unmoor-doctor-cluster:
    shortCut: Shift-W
    description: Why is it stuck
    scopes: [persistentvolumes, nodes]
    command: env
    args: [KUBECONFIG=$KUBECONFIG, sh, -c, *paged, sh,
      doctor, --context=$CONTEXT, $RESOURCE_NAME/$NAME]

  unmoor-volumes:
    shortCut: Shift-H
    description: Volumes
    scopes: *namespaced
    command: env
    args: [KUBECONFIG=$KUBECONFIG, sh, -c, *paged, sh,
      volumes, --context=$CONTEXT, --namespace=$NAMESPACE, $RESOURCE_NAME/$NAME]
  unmoor-volumes-pv:
    shortCut: Shift-H
    description: Volumes
    scopes: [persistentvolumes]
    command: env
    args: [KUBECONFIG=$KUBECONFIG, sh, -c, *paged, sh,
      volumes, --context=$CONTEXT, pv/$NAME]
  unmoor-volumes-node:
    shortCut: Shift-H
    description: Volumes
    scopes: [nodes]
    command: env
    args: [KUBECONFIG=$KUBECONFIG, sh, -c, *paged, sh,
      volumes, --context=$CONTEXT, --all-namespaces, --node=$NAME]

  unmoor-plan:
    shortCut: Shift-Y
    description: Fix (dry run)
    scopes: *namespaced
    command: env
    args: [KUBECONFIG=$KUBECONFIG, sh, -c, *paged, sh,
      fix, --dry-run, --context=$CONTEXT, --namespace=$NAMESPACE, $RESOURCE_NAME/$NAME]
  unmoor-plan-cluster:
    shortCut: Shift-Y
    description: Fix (dry run)
    scopes: [persistentvolumes, nodes]
    command: env
    args: [KUBECONFIG=$KUBECONFIG, sh, -c, *paged, sh,
      fix, --dry-run, --context=$CONTEXT, $RESOURCE_NAME/$NAME]

  unmoor-before-drain:
    shortCut: Shift-B
    description: Before drain
    scopes: [nodes]
    command: env
    args: [KUBECONFIG=$KUBECONFIG, sh, -c, *paged, sh,
      doctor, --context=$CONTEXT, node/$NAME, --before-drain]
