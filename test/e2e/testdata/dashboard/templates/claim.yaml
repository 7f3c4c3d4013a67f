apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dashboard
  namespace: {{ .Release.Namespace }}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: lab
  resources:
    requests:
      storage: {{ .Values.size }}
