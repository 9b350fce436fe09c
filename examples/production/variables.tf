# The defaults suit staging.

variable "environment" {
  description = "The end of every name."
  type        = string
  default     = "staging"
}

variable "domain" {
  type    = string
  default = "staging.example.com"
}

variable "archive" {
  description = "The image, as `docker buildx build --platform linux/amd64 --output type=oci,dest=image.tar .` writes it."
  type        = string
  default     = "image.tar"
}

variable "web_machines" {
  description = "How many web machines each region has."
  type        = map(number)
  default     = { iad = 1 }
}

variable "postgres_plan" {
  type    = string
  default = "basic"
}

variable "password_version" {
  description = "Raise it to rotate the database's password."
  type        = number
  default     = 1
}

variable "protected" {
  description = "Keeps Terraform from deleting the data. To destroy everything, apply false first."
  type        = bool
  default     = true
}
