apiVersion: v2
name: planton-mirror
description: A verified mirror of Planton components and modules, and of all that they download
version: 0.1.0
appVersion: 0.1.0
