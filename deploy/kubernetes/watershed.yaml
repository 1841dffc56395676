# Set the image and the brokers, then:
#   kubectl create secret generic watershed-tokens \
#     --from-literal=read="$(openssl rand -hex 24)" --from-literal=write="$(openssl rand -hex 24)"
#   kubectl apply -f deploy/kubernetes/watershed.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: watershed
data:
  WATERSHED_BROKERS: kafka:9092
  WATERSHED_CLUSTER: prod
---
apiVersion: v1
kind: Service
metadata:
  name: watershed
  labels: {app.kubernetes.io/name: watershed}
spec:
  selector: {app.kubernetes.io/name: watershed}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# The state is in Kafka. The volumes hold only a cache, which shortens restarts.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: watershed
spec:
  serviceName: watershed
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: watershed}
  template:
    metadata:
      labels: {app.kubernetes.io/name: watershed}
    spec:
      automountServiceAccountToken: false
      # Service links would set WATERSHED_* variables, which are read as flags.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: watershed}
      containers:
        - name: watershed
          image: registry.example/watershed:0.1.0 # built from deploy/Dockerfile
          args: [run, --read-token-file, /tokens/read, --write-token-file, /tokens/write]
          envFrom:
            - configMapRef: {name: watershed}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          # Not /readyz: a long restore, or Kafka being down, is no reason to restart.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tokens, mountPath: /tokens, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: tokens, secret: {secretName: watershed-tokens}}
  volumeClaimTemplates:
    - metadata: {name: cache}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: watershed
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: watershed}
