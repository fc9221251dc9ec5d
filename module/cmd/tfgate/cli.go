package main

import "errors"

func runCommand([]string) error { return errors.New("usage: tfgate ARGUMENTS_FILE") }
