import { useEffect, useRef, useState } from "preact/hooks";
import { changed, useAddress } from "./address";

// Controls that set a parameter of the address. A list then starts again at its first page.

const set = (parameter: string, value: string) =>
  location.replace(changed({ [parameter]: value, offset: undefined, after: undefined }));

interface SelectProps {
  label: string;
  parameter: string;
  value: string;
  options: [value: string, text: string][];
}

export function Select({ label, parameter, value, options }: SelectProps) {
  return (
    <select aria-label={label} value={value} onChange={(event) => set(parameter, event.currentTarget.value)}>
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Search({ label }: { label: string }) {
  const inAddress = useAddress().query.search ?? "";
  const [typed, setTyped] = useState<string>();
  const timer = useRef(0);
  useEffect(() => () => clearTimeout(timer.current), []);
  const type = (text: string) => {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      set("search", text);
      setTyped(undefined);
    }, 150);
  };
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={typed ?? inAddress}
      onInput={(event) => type(event.currentTarget.value)}
    />
  );
}
