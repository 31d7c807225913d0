terraform {
  required_providers {
    maas = { source = "negronjl/maas" }
  }
}

variable "api_url" {
  description = "The MAAS server. The default is the simulator."
  type        = string
  default     = "http://127.0.0.1:5240/MAAS"
}

variable "series" {
  description = "Changing it replaces the machine."
  type        = string
  default     = "noble"
}

variable "quick_erase" {
  description = "Changing it is an update in place."
  type        = bool
  default     = false
}

# The key comes from MAAS_API_KEY.
provider "maas" {
  api_url = var.api_url
}

resource "maas_instance" "web" {
  cpu_count = 2
  memory    = 4096

  distro_series   = var.series
  deploy_hostname = "web"
  deploy_tags     = ["web"]
  user_data       = "#cloud-config\npackages: [nginx]\n"

  release_erase_quick = var.quick_erase
}

output "addresses" {
  value = maas_instance.web.ip_addresses
}
