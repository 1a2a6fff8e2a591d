// Empty does nothing. It is the floor for Retake's start.
package main

func main() {}
