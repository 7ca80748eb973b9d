# The Secret `lossgap` holds the settings; see docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lossgap-api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: lossgap, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lossgap, app.kubernetes.io/component: api}
    spec:
      terminationGracePeriodSeconds: 45  # the pause, and then open requests get 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: api
          image: lossgap:latest  # as you pushed it
          args: [api, --host, 0.0.0.0]
          envFrom:
            - secretRef: {name: lossgap}
          ports:
            - {name: http, containerPort: 8000}
          # A new pod must reach Redis, the storage and a worker. Later, an outage of those would
          # take all pods out at once, and callers would lose the 503 that names the cause.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 100
          readinessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Requests keep coming until every proxy has learnt that the pod is going.
          lifecycle:
            preStop:
              exec: {command: [sleep, "10"]}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 6Gi}  # most of it for reading two large tables at once
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: lossgap
spec:
  selector: {app.kubernetes.io/name: lossgap, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lossgap-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: lossgap, app.kubernetes.io/component: api}
