variable "metadata" {
  type = object({ name = string })
}

variable "spec" {
  type = object({
    directory = string
    title     = string
    owner     = optional(object({ value = string }))
    password  = optional(string, "")
    pages     = optional(list(object({ name = string, body = optional(string, "") })), [])
  })
}
