// Dropped files, and the list of disks and tapes.

import { ask, button, byId, confirmLoss, make, whenChanged } from "./dom.ts";
import { bytes } from "./format.ts";
import type { Medium, Offer, Send } from "./protocol.ts";

export class Media {
  private lastId = 0;
  private asking = Promise.resolve();

  readonly list = whenChanged((media: Medium[]) => {
    const hadFocus = byId("media").contains(document.activeElement);
    byId("media").replaceChildren(...media.map((medium) => this.row(medium)));
    if (hadFocus) byId("open").focus();
  });

  constructor(private readonly send: Send) {
    const chooser = byId<HTMLInputElement>("chooser");
    byId("open").addEventListener("click", () => chooser.click());
    chooser.addEventListener("change", () => {
      this.take(chooser.files);
      chooser.value = "";
    });
    const over = (event: DragEvent, dragging: boolean) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", dragging);
    };
    addEventListener("dragover", (event) => over(event, true));
    addEventListener("dragleave", (event) => over(event, event.relatedTarget !== null));
    addEventListener("drop", (event) => {
      over(event, false);
      this.take(event.dataTransfer?.files ?? null);
    });
  }

  /** Asks what to do with a file, after any that were dropped before it. */
  offer(offer: Offer) {
    this.asking = this.asking.then(() => this.choose(offer));
  }

  private take(files: FileList | null) {
    for (const file of files ?? []) {
      this.send({ action: "examine", file: { id: ++this.lastId, name: file.name, size: file.size } }, file);
    }
  }

  private async choose({ file, kind, suggested, driveTypes }: Offer) {
    const dialog = byId<HTMLDialogElement>("offer");
    const types = byId<HTMLSelectElement>("drive-type");
    const memory = byId<HTMLSelectElement>("memory-wanted");
    byId("offer-title").textContent = file.name;
    byId("offer-text").textContent =
      `${bytes(file.size)}. ${kind ? `It is a ${kind}.` : "It does not look like a disk or a tape."}`;
    types.replaceChildren(new Option("Automatic", ""), ...driveTypes.map((type) => new Option(type)));
    memory.value = "0";
    for (const choice of dialog.querySelectorAll("button")) {
      choice.autofocus = choice.value === suggested;
      choice.classList.toggle("primary", choice.autofocus);
    }
    const action = await ask(dialog);
    if (action === "send") this.send({ action, file });
    if (action === "mount") this.send({ action, file, driveType: types.value });
    if (action === "boot") this.send({ action, file, driveType: types.value, number: Number(memory.value) });
  }

  private row({ id: medium, name, type, unit }: Medium): HTMLElement {
    const labelled = (label: string, onClick: () => void) =>
      Object.assign(button(label, onClick), { ariaLabel: `${label} ${name}` });
    const does = (label: string, action: "boot" | "mount" | "eject" | "download") =>
      labelled(label, () => this.send({ action, medium }));
    const discard = async () => {
      if (await confirmLoss(`Delete ${name}?`, "Everything on it is lost, unless you have downloaded it.", "Delete")) {
        this.send({ action: "discard", medium });
      }
    };
    const eject = async () => {
      if (await confirmLoss(`Eject ${name}?`, "If the guest is using it, unmount it there first.", "Eject")) {
        this.send({ action: "eject", medium });
      }
    };
    const actions = unit
      ? [labelled("Eject", eject)]
      : [does("Boot", "boot"), does("Mount", "mount"), labelled("Delete", discard)];
    const place = make("small", "", `${type}, ${unit ? `in ${unit}` : "on the shelf"}`);
    return make(
      "li",
      "",
      make("span", "name", `${name} `, place),
      make("span", "actions", does("Download", "download"), ...actions),
    );
  }
}
