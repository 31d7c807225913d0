# Stands in for a topic at a cloud provider: a new name makes a new topic, with a new ARN.
variable "team" {
  type = string
}

resource "random_id" "topic" {
  prefix      = "arn:example:topic:${var.team}-events:"
  byte_length = 4
}

output "arn" {
  value = random_id.topic.hex
}
