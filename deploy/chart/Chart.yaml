apiVersion: v2
name: unmoor
description: Finds out why a Kubernetes volume is stuck, and frees it without losing data
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
