/** What the provider keeps about a resource in Terraform's private bytes. Later releases must be able to read it. */
export interface Notes {
  /** Inputs that the configuration leaves out, where the state holds the output of the same name. */
  readonly unset?: readonly string[];
  /** Imported and not updated since, so its objects may lack our marker. */
  readonly imported?: boolean;
  /** The names in the resource's write-only `secrets`. */
  readonly secrets?: readonly string[];
}

export const readNotes = (bytes: Buffer | undefined): Notes => (bytes?.length ? JSON.parse(bytes.toString()) : {});
export const writeNotes = (notes: Notes): Buffer => Buffer.from(JSON.stringify(notes));
