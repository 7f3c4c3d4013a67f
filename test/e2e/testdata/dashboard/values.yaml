version: v1
size: 1Gi
