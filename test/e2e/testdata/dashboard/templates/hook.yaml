# Helm 4 sends hooks through the post-renderer too.
apiVersion: v1
kind: ConfigMap
metadata:
  name: upgraded
  annotations:
    helm.sh/hook: pre-upgrade
data:
  to: {{ .Values.version }}
