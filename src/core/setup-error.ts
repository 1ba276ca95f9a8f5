/** Something that an operator has to mend, such as a config, a file or a port. Its message is all that they need. */
export class SetupError extends Error {
  override readonly name = "SetupError";
}
