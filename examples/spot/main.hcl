# Without the variables that README.md gives, this goes to the real Rackspace Spot.

terraform {
  required_providers {
    spot = { source = "rackerlabs/spot" }
  }
}

variable "region" {
  default = "us-central-dfw-1"
}

variable "bid_price" {
  default = 0.01
}

data "spot_serverclasses" "small" {
  filters = [
    { name = "region", values = [var.region] },
    { name = "resources.cpu", values = ["2"] },
    { name = "resources.memory", values = ["<8GB"] },
  ]
}

resource "spot_cloudspace" "demo" {
  name             = "demo"
  region           = var.region
  wait_until_ready = true
}

resource "spot_spotnodepool" "workers" {
  # Unlike `name`, which is set above, this is unknown while the cloudspace is being replaced.
  # So the plan replaces the pool with it.
  cloudspace_name = spot_cloudspace.demo.cloudspace_name
  server_class    = data.spot_serverclasses.small.names[0]
  bid_price       = var.bid_price
  autoscaling     = { min_nodes = 1, max_nodes = 4 }
  labels          = { role = "worker" }
  taints          = [{ key = "preemptible", effect = "PreferNoSchedule" }]
}

resource "spot_ondemandnodepool" "system" {
  cloudspace_name      = spot_cloudspace.demo.cloudspace_name
  server_class         = data.spot_serverclasses.small.names[0]
  desired_server_count = 1
}

data "spot_kubeconfig" "demo" {
  cloudspace_name = spot_cloudspace.demo.name
}

# The kubeconfig itself holds a token that is new in each run, so an output of it always changes.
output "api_server" {
  value = data.spot_kubeconfig.demo.kubeconfigs[0].host
}
