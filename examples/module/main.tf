# The kind LocalSite, for OpenTofu. The provider hashicorp/local is implied by the resource's name.

locals {
  signature = var.spec.owner == null ? "" : "Kept by ${var.spec.owner.value}\n"
}

resource "local_file" "page" {
  for_each = { for page in var.spec.pages : page.name => page.body }

  filename = "${var.spec.directory}/${each.key}.txt"
  content  = "${var.spec.title}\n\n${each.value}\n${local.signature}"
}

output "directory" {
  value = var.spec.directory
}

output "title" {
  value = var.spec.title
}

# The module does not tell tofu that this is secret. Only the kind's schema says so.
output "edit_key" {
  value = sha256("${var.metadata.name}:${var.spec.password}")
}
