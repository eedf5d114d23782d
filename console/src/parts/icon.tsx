const strokes = {
  pipelines: "M1.5 6h4v4h-4zM10.5 2h4v4h-4zM10.5 10h4v4h-4zM5.5 8H8m2.5-4H8v8h2.5",
  load: "M1.5 8h3l2-5.5 3 11 2-5.5h3",
  mirror: "M8 1.5v13M5.5 4.5h-4v7h4zM10.5 4.5h4v7h-4z",
  flags: "M3 14.5v-12h10l-2.5 3.5 2.5 3.5H3",
  files: "M3.5 1.5h6l3 3v10h-9zM6 8h4M6 11h4",
  incidents: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  theme: "M8 2a6 6 0 100 12A6 6 0 008 2v12M8 5l4.5 0M8 8h6M8 11h4.5",
  stop: "M4 4h8v8H4z",
  start: "M5 3l8 5-8 5z",
  back: "M2.5 3v3.5H6M2.7 6.5A5.5 5.5 0 112.9 10",
};

export type IconName = keyof typeof strokes;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={strokes[name]} />
    </svg>
  );
}

export function Brand() {
  return (
    <span class="brand">
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <rect width="24" height="24" rx="6" />
        <path d="M4 8h6c4 0 3 5 7 5h3M4 12h4c4 0 3 5 7 5h5" />
      </svg>
      weir
    </span>
  );
}
