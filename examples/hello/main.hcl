variable "name" {
  description = "Whom to greet."
  type        = string
  default     = "world"
}

resource "random_pet" "sender" {
  keepers = { name = var.name }
}

resource "local_file" "greeting" {
  filename = "${path.module}/hello.txt"
  content  = "Hello, ${var.name}, from ${random_pet.sender.id}!\n"
}

output "greeting" {
  value = trimspace(local_file.greeting.content)
}
