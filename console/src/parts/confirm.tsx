import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { Icon, type IconName } from "./icon";

interface Props {
  action: string;
  icon?: IconName;
  question: string;
  disabled?: boolean;
  onConfirm: () => void;
  children: ComponentChildren;
}

/** A button that asks first. The question leaves the rest of the page in reach, and so the kill button. */
export function Confirm({ action, icon = "back", question, disabled, onConfirm, children }: Props) {
  const popover = useRef<HTMLDivElement>(null);
  const cancel = useRef<HTMLButtonElement>(null);
  const open = () => {
    popover.current?.showPopover();
    cancel.current?.focus();
  };
  const close = () => popover.current?.hidePopover();
  const confirm = () => {
    close();
    onConfirm();
  };
  return (
    <>
      <button type="button" disabled={disabled} aria-haspopup="dialog" onClick={open}>
        <Icon name={icon} />
        {action}
      </button>
      <div ref={popover} popover="auto" class="question" role="dialog" aria-label={question}>
        <h2>{question}</h2>
        {children}
        <div class="controls">
          <button type="button" ref={cancel} onClick={close}>
            Cancel
          </button>
          <button type="button" class="primary" onClick={confirm}>
            {action}
          </button>
        </div>
      </div>
    </>
  );
}
