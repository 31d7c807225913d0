variable "name" {
  default = "welcome"
}

variable "text" {
  default = "Hello"
}

resource "notes_note" "first" {
  name = var.name
  text = var.text
}
