#!/bin/sh
# WANT_JSON
# The action plugin finds or builds the binary, and names it in the environment.
exec "${TFGATE_EXECUTABLE:?this module runs only through its action plugin}" "$@"
