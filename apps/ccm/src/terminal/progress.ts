const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const CLEAR_LINE = '\r\x1b[K';

/** Says on standard error what slow work is doing: a spinner on a terminal, else a line every 5 s. */
export class Progress {
  readonly #live = process.stderr.isTTY;
  #text = '';
  #frame = 0;
  #timer: NodeJS.Timeout | undefined;

  show(text: string): void {
    this.#text = text;
    this.#timer ??= setInterval(() => this.#draw(), this.#live ? 120 : 5000);
  }

  counting(verb: string) {
    return (done: number, total: number) => this.show(`${verb}: ${done} of ${total}`);
  }

  clear(): void {
    if (this.#timer && this.#live) process.stderr.write(CLEAR_LINE);
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #draw(): void {
    const spinner = FRAMES[this.#frame++ % FRAMES.length];
    process.stderr.write(this.#live ? `${CLEAR_LINE}${spinner} ${this.#text}` : `${this.#text}\n`);
  }
}
