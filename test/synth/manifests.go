package synth

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// ObjectsPerApp are a claim, a ConfigMap, a Service and a Deployment.
const ObjectsPerApp = 4

// Apps says what Manifests writes.
type Apps struct {
	Objects int
	// One app in DeadlockEvery has a rollout that will deadlock.
	DeadlockEvery int
	// Affinity holds each app to the node of an earlier one, which turns the deadlocks into overlaps.
	Affinity bool
}

// Manifests writes what helm template would print for a chart of many apps in one namespace.
func Manifests(w io.Writer, apps Apps) error {
	out := bufio.NewWriter(w)
	for i := range apps.Objects / ObjectsPerApp {
		strategy, affinity := "Recreate", ""
		if i%apps.DeadlockEvery == 0 {
			strategy = "RollingUpdate"
		}
		if apps.Affinity {
			affinity = fmt.Sprintf(besideApp, i/2)
		}
		// A bufio.Writer keeps its first error for Flush.
		_, _ = strings.NewReplacer("NAME", "app-"+strconv.Itoa(i), "STRATEGY", strategy, "AFFINITY\n", affinity).WriteString(out, app)
	}
	return out.Flush()
}

const besideApp = `      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: shop
                  app.kubernetes.io/name: app-%d
`

const app = `---
# Source: shop/templates/pvc.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: NAME
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 8Gi
---
# Source: shop/templates/configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
data:
  app.ini: |
    [server]
    domain = NAME.example.com
    port = 8080
    [paths]
    data = /var/lib/app
---
# Source: shop/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  selector:
    app.kubernetes.io/name: NAME
  ports:
    - name: http
      port: 80
      targetPort: 8080
---
# Source: shop/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  labels:
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: shop-1.4.2
spec:
  replicas: 1
  strategy:
    type: STRATEGY
  selector:
    matchLabels:
      app.kubernetes.io/name: NAME
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: shop
        app.kubernetes.io/name: NAME
    spec:
AFFINITY
      containers:
        - name: app
          image: registry.example.com/shop/app:1.4.2
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet: {path: /healthz, port: 8080}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          volumeMounts:
            - name: data
              mountPath: /var/lib/app
            - name: config
              mountPath: /etc/app
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: NAME
        - name: config
          configMap:
            name: NAME
`
