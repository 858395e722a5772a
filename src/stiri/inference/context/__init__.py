"""The context model: 192 rates per branch, fitted by EM to the windows of three or four species."""
