apiVersion: v2
name: dashboard
description: One replica on a ReadWriteOnce claim, with the default strategy
version: 1.0.0
