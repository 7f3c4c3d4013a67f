apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
spec:
  selector:
    matchLabels: {app: dashboard}
  template:
    metadata:
      labels: {app: dashboard, version: {{ .Values.version }}}
    spec:
      dnsPolicy: Default
      # The new pod goes to the other node, as it does by chance in a large cluster.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: dashboard}
      containers:
        - name: dashboard
          image: localhost/app:{{ .Values.version }}
          imagePullPolicy: Never
          command: [sh, -c, "trap 'exit 0' TERM; sleep 86400 & wait"]
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: dashboard}
