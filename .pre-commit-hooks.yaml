- id: unmoor-lint
  name: unmoor lint
  description: Find volume deadlocks in Kubernetes manifests.
  entry: unmoor lint
  language: golang
  files: \.ya?ml$
  # A chart's templates are not YAML until they are rendered.
  exclude: (^|/)templates/
  # A claim and its workload may be in different files, so one run has to get them all.
  require_serial: true
