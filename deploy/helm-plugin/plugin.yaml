# Helm 4 takes a post-renderer only as a plugin. This one runs the unmoor that is on PATH.
apiVersion: v1
type: postrenderer/v1
name: unmoor
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: unmoor
      args: [post-render]
