// Images by the hash of their content, so that Python can speak of one without its bytes crossing.
import { createHash } from "node:crypto";
import type { ImageContent } from "@earendil-works/pi-ai";
import type { ImageRef } from "../protocol.gen.ts";

const MAX_REMEMBERED = 64_000_000;

function imagesIn(message: object): ImageContent[] {
  const { content } = message as { content?: string | { type: string }[] };
  return Array.isArray(content) ? content.filter((part): part is ImageContent => part.type === "image") : [];
}

export class Images {
  /** Pi copies the messages for each request. Comparing the copies is much faster than hashing them. */
  private readonly ids = new Map<string, string>();
  private remembered = 0;
  private readonly lent = new Set<object[]>();

  /** `held` gives the messages of the session and of its children. */
  constructor(private readonly held: () => object[][]) {}

  refer({ data }: ImageContent): ImageRef {
    let id = this.ids.get(data);
    if (!id) {
      id = createHash("sha256").update(data, "base64").digest("hex");
      if (this.remembered < MAX_REMEMBERED) this.ids.set(data, id);
      this.remembered += data.length;
    }
    return { type: "imageRef", id };
  }

  /** A request may hold images that the session does not: a child's, or an extension's. */
  lend<T>(messages: object[], work: () => Promise<T>): Promise<T> {
    this.lent.add(messages);
    return work().finally(() => this.lent.delete(messages));
  }

  find(id: string): ImageContent {
    const image = [...this.lent, ...this.held()]
      .flat()
      .flatMap(imagesIn)
      .find((it) => this.refer(it).id === id);
    if (!image) throw new Error("The image is no longer in this conversation.");
    return image;
  }
}
