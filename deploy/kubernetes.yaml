# Three instances of one pipeline. They share the topic's partitions, and a state store in PostgreSQL:
#   kubectl create secret generic weir --from-literal=WEIR_STATE=postgres://USER:PASSWORD@HOST/DATABASE
apiVersion: v1
kind: ConfigMap
metadata: {name: orders}
data:
  orders.yaml: |
    from: kafka://${KAFKA}/orders
    steps:
      - filter: .status == "paid"
    to: kafka://${KAFKA}/paid-orders
    test_lane: true
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders}
spec:
  replicas: 3
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      terminationGracePeriodSeconds: 30 # longer than --drain-timeout
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: weir
          image: weir:0.1.0 # built from deploy/Dockerfile, in your registry
          args: [run, /etc/weir/orders.yaml, --metrics, '0.0.0.0:9090']
          env:
            - {name: KAFKA, value: 'kafka:9092'}
          envFrom:
            - secretRef: {name: weir}
          ports:
            - {name: metrics, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          resources:
            requests: {cpu: '2', memory: 512Mi}
            limits: {cpu: '2', memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pipelines, mountPath: /etc/weir}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: pipelines
          configMap: {name: orders}
        - name: scratch
          emptyDir: {}
