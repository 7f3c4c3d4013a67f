apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      containers: [{name: app, image: "localhost/app:v1"}]
      volumes: [{name: data, gcePersistentDisk: {pdName: data}}]
